name: axes  # a binary problem per trait
