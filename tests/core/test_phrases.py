from melodyfw import Melodies, Melody, parse_notes
from melodyfw.music.phrases import phrase_numbers


def test_each_melody_numbers_its_phrases_from_zero():
    tune = parse_notes("[3/4] R:2 G4:1 | C5:1 D5:1 E5:1 | C5:2 G4:1 | D5:1 E5:1 D5:1 | C5:2")
    numbers = phrase_numbers(Melodies.of([tune, Melody([]), tune]))
    assert numbers.tolist() == 2 * [0, 0, 0, 0, 0, 1, 1, 1, 1, 1]
