"""What the tests of figures share."""

from itertools import combinations

from matplotlib.figure import Figure


def axes(width=3.3, height=6):
    """By default as wide as a paper's column."""
    return Figure((width, height), layout="constrained").add_subplot()


def assert_keeps_to_its_cell(ax):
    """All its text is in the figure, and none is in the place of another axes."""
    box = ax.get_tightbbox().padded(-1)
    assert all(ax.figure.bbox.contains(*corner) for corner in box.corners())
    for other in set(ax.figure.axes) - {ax}:
        assert not box.overlaps(other.get_tightbbox())


def texts(ax):
    """Every text that is drawn."""
    ax.figure.draw_without_rendering()
    found = [ax.title, ax.xaxis.label, ax.yaxis.label, *ax.texts]
    found += ax.get_legend().get_texts() if ax.get_legend() else []
    for axis in (ax.xaxis, ax.yaxis):
        low, high = sorted(axis.get_view_interval())
        found += [tick.label1 for tick in axis.get_major_ticks() if low <= tick.get_loc() <= high]
    return [text for text in found if text.get_text() and text.get_visible()]


def words(ax):
    return " | ".join(text.get_text().replace("\n", " ") for text in texts(ax))


def assert_fits(ax):
    """No text leaves the figure or lies on another, to within a pixel or two."""
    boxes = [(text.get_text(), text.get_window_extent().padded(-1)) for text in texts(ax)]
    for text, box in boxes:
        assert all(ax.figure.bbox.contains(*corner) for corner in box.corners()), text
    for (text, box), (other, other_box) in combinations(boxes, 2):
        assert not box.overlaps(other_box), (text, other)
