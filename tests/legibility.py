"""Finds text that is too small, cut off, or on top of other text, in a figure as it is drawn."""

from itertools import combinations

import numpy as np
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.transforms import Affine2D


def drawn_texts(figure):
    """Each line of text that reaches the renderer, with its size in points and its outline."""
    renderer, lines = FigureCanvasAgg(figure).get_renderer(), []
    figure.draw(renderer)

    def note(gc, x, y, text, font, angle, ismath=False, mtext=None):
        width, height, descent = renderer.get_text_width_height_descent(text, font, ismath)
        box = np.array([[0, 0], [width, 0], [width, height], [0, height]]) - [0, descent]
        turn = Affine2D().rotate_deg(angle).translate(x, renderer.height - y)
        lines.append((text, font.get_size_in_points(), turn.transform(box)))

    renderer.draw_text = note
    figure.draw(renderer)
    return [line for line in lines if line[0].strip()]


def overlap(one, other):
    """Two rectangles are apart if they are so along the direction of some side."""
    sides = np.vstack([np.diff(one[:3], axis=0), np.diff(other[:3], axis=0)])
    first, second = one @ sides.T, other @ sides.T
    return (
        (first.max(axis=0) > second.min(axis=0)) & (second.max(axis=0) > first.min(axis=0))
    ).all()


def faults(figure, least_points=7):
    lines, page = drawn_texts(figure), figure.bbox.padded(1)
    found = [f"small: {text}" for text, size, _ in lines if size < least_points]
    found += [f"cut off: {t}" for t, _, box in lines if page.count_contains(box) < 4]
    pairs = combinations(lines, 2)
    return found + [f"{a} over {b}" for (a, _, p), (b, _, q) in pairs if overlap(p, q)]
