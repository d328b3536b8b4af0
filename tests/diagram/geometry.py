"""Checks on a Scene that use nothing but its numbers."""

import unicodedata
from collections import defaultdict
from itertools import combinations, pairwise

from viewer.diagram.scene import CHAR_WIDTH, LABEL_LINE_HEIGHT, LABEL_SIZE, ROW_SIZE, TEXT_INSET, TITLE_SIZE

CELL = 200
HOLDERS = ("frame", "graph")


def text_width(text, size):
    return sum(1 + (unicodedata.east_asian_width(char) in "WF") for char in text) * size * CHAR_WIDTH


def rect(box):
    return box.x, box.y, box.x + box.w, box.y + box.h


def label_rect(label):
    half = max(text_width(line, LABEL_SIZE) for line in label.lines) / 2
    return label.x - half, label.y, label.x + half, label.y + LABEL_LINE_HEIGHT * len(label.lines)


def overlap(a, b):
    return a[0] < b[2] and b[0] < a[2] and a[1] < b[3] and b[1] < a[3]


def contains(outer, inner):
    return outer[0] <= inner[0] and outer[1] <= inner[1] and inner[2] <= outer[2] and inner[3] <= outer[3]


def cells(area):
    columns = range(int(area[0] // CELL), int(area[2] // CELL) + 1)
    return [(x, y) for x in columns for y in range(int(area[1] // CELL), int(area[3] // CELL) + 1)]


def stretches(edge):
    """The rectangle around each curve. It holds the whole curve, so the check is stricter than the eye."""
    points = list(zip(edge.points[::2], edge.points[1::2], strict=True))
    return [(min(a[0], b[0]), min(a[1], b[1]), max(a[0], b[0]), max(a[1], b[1])) for a, b in pairwise(points)]


def faults(scene):
    boxes = scene.boxes
    near = defaultdict(list)
    for index, box in enumerate(boxes):
        if box.kind != "port":
            for cell in cells(rect(box)):
                near[cell].append(index)

    def around(index):
        while (index := boxes[index].parent) >= 0:
            yield index

    def hit(area):
        return {i for cell in cells(area) for i in near.get(cell, ()) if overlap(area, rect(boxes[i]))}

    for index, box in enumerate(boxes):
        if box.kind == "port":
            continue
        bounds = rect(boxes[box.parent]) if box.parent >= 0 else (0, 0, scene.width, scene.height)
        if not contains(bounds, rect(box)):
            yield f"{box.key} sticks out"
        for other in hit(rect(box)) - {index, *around(index)}:
            if other < index:
                yield f"{box.key} overlaps {boxes[other].key}"
        title = text_width(box.title + box.note, ROW_SIZE if box.kind == "stub" else TITLE_SIZE)
        rows = [text_width(f"{row.name} {row.text}", ROW_SIZE) for row in box.rows]
        if max([title, *rows]) > box.w - 2 * TEXT_INSET + 1:
            yield f"the text of {box.key} is too wide"

    for edge in scene.edges:
        holders = {i for end in (edge.source, edge.target) for i in around(end)}
        for area in stretches(edge):
            for index in hit(area) - holders:
                yield f"{edge.key} runs through {boxes[index].key}"
        for end, (x, y) in ((edge.source, edge.points[:2]), (edge.target, edge.points[-2:])):
            if not contains(rect(boxes[end]), (x, y, x, y)):
                yield f"{edge.key} does not touch {boxes[end].key}"

    labels_near = defaultdict(list)
    for label in scene.labels:
        area = label_rect(label)
        for index in hit(area):
            if boxes[index].kind not in HOLDERS or not contains(rect(boxes[index]), area):
                yield f"{label.lines} lies on {boxes[index].key}"
        for cell in cells(area):
            labels_near[cell].append((area, label.lines))
    for labels in labels_near.values():
        for (a, a_lines), (b, b_lines) in combinations(labels, 2):
            if overlap(a, b):
                yield f"{a_lines} lies on {b_lines}"
