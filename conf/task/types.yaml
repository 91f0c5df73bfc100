name: types  # one 16-way problem
