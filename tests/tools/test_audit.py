"""`audit` and `doctor`."""

import mbtibench
from tests.support import rows_of


def test_audit_counts_leaks_duplicates_and_overlap(planted):
    types, posts = map(list, zip(*rows_of(planted)[:20], strict=True))
    posts = [
        [" ".join(w for post in author for w in post.split() if w.islower() and "n" not in w and "s" not in w)]
        for author in posts
    ]
    for author in range(5):
        posts[author].append(f"I am {types[author].lower()}, an introvert")
    report = mbtibench.audit(
        mbtibench.from_texts([*posts[:19], posts[18]], types), mbtibench.from_texts([posts[19], posts[7]])
    )
    assert [report["masks"][level]["own_type"] for level in ("none", "published", "strict")] == [0.25, 0, 0]
    assert report["masks"]["strict"]["trait_words"] == 0.25
    assert report["masks"]["none"]["mention_rule"]["type/accuracy"] >= 0.25
    assert (report["exact_duplicates"], report["overlap"]["shared"]) == ([[18, 19]], [1])


def test_doctor_explains_each_stage(cli):
    assert cli("doctor", "device=cpu").count("device=cpu") > 8
