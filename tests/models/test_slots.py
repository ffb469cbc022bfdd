"""The bookkeeping of the shared cache, against a stand-in store that remembers what each slot was given."""

import random

from logitlab.models.local.slots import SlotTree


def test_a_path_always_leads_through_its_own_tokens_however_much_is_dropped():
    chance = random.Random(0)
    tree, written, reused = SlotTree(24), {}, 0
    for _ in range(2000):
        ids = tuple(chance.choices(range(3), k=chance.randint(1, 8)))
        path = tree.path(ids[:-1])
        assert [written[slot] for slot in path] == [ids[: at + 1] for at in range(len(path))]
        slots = tree.vacant(len(ids) - len(path), [path])
        written |= {slot: ids[: at + 1] for at, slot in enumerate(slots, len(path))}
        tree.add(path, ids[len(path) :], slots)
        assert len(tree.path(ids)) == len(ids)
        reused += len(path)
    assert reused > 2000


def test_the_branch_longest_unused_goes_first_and_a_kept_path_never():
    tree = SlotTree(4)
    for ids in [(1, 2), (3, 4)]:
        tree.add([], ids, tree.vacant(2, []))
    assert tree.vacant(3, [tree.path((1, 2))]) is None
    assert len(tree.vacant(1, [])) == 1
    assert (len(tree.path((1, 2))), len(tree.path((3, 4)))) == (2, 0)
