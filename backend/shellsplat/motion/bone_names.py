"""What a bone's name says about it."""

import re
import unicodedata

SIDE_WORDS = {"left": {"left", "l", "lf", "lft", "lt"}, "right": {"right", "r", "rt", "rgt"}}
TIPS = {"end", "nub", "site", "tip", "top"}
HELPERS = {"twist", "roll", "ik", "pole", "target", "mch", "tweak", "heel", "dummy", *TIPS}
THUMB_TO_PINKY = ("thumb", "index", "middle", "ring", "pinky")
END_SITE = " End Site"  # follows the name of the joint that it ends

_SYNONYMS = {"mid": "middle", "little": "pinky", "toes": "toe", "ball": "toe"}
# The standard names of MikuMikuDance. A word comes before those that it contains.
_JAPANESE = {
    "左": "left", "右": "right", "つま先": "toe", "足先": "toe", "手首": "wrist", "足首": "ankle", "頭": "head",
    "首": "neck", "親指": "thumb", "人差指": "index", "人指": "index", "中指": "middle", "薬指": "ring",
    "小指": "pinky", "捩": "twist", "先": "tip", "ダミー": "dummy",
}  # fmt: skip
_WORD_BREAK = re.compile(r"(?<=[a-z])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])")
_GLUED = re.compile(r"(left|right|l|r)(hand|wrist|foot|ankle|toe|thumb|index|middle|ring|pinky)\w*")


def words(name: str) -> set[str]:
    """In lower case and in English, without any namespace."""
    bare = unicodedata.normalize("NFKC", name).rpartition(":")[2]
    if bare.startswith("__"):  # MakeHuman's links between bones that do not meet
        bare += " dummy"
    for japanese, english in _JAPANESE.items():
        bare = bare.replace(japanese, f" {english} ")
    found = re.findall(r"[a-z]+|[0-9]+", _WORD_BREAK.sub(" ", bare).lower())
    parts = [part for word in found if (glued := _GLUED.fullmatch(word)) for part in glued.groups()]
    return {_SYNONYMS.get(word, word) for word in (*found, *parts)}


def finger_number(name: str) -> int | None:
    """For `finger2-1.L` and `Bip01 L Finger21`, 2. Some programs count the thumb as 0, and others as 1."""
    numbered = re.search(r"finger[ _]?([0-5])", name, re.I)
    return int(numbered[1]) if numbered else None


def stem(name: str) -> str:
    """The same for all the segments that Rigify and MakeHuman split a limb's bone into."""
    return re.sub(r"\.\d+$|(?<=[a-z])0[12](?=[._][LR]$)", "", name)
