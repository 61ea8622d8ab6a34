"""A bar chart of our time against a peer's, as SVG."""

LABELS, FULL, ROW = 250, 440, 40
OURS, THEIRS = "#1f77b4", "#b8b8b8"


def against(peer: str, leads: dict[str, float]) -> str:
    """`leads` is how many times faster we are at each piece of work."""
    height = ROW * (len(leads) + 1)
    parts = [
        f'<rect width="100%" height="{height}" fill="white"/>',
        f'<text x="{LABELS}" y="22">Time taken by legion (blue) and by {peer} (grey)</text>',
    ]
    for row, (work, lead) in enumerate(leads.items(), start=1):
        top = ROW * row
        parts += [
            f'<text x="{LABELS - 10}" y="{top + 17}" text-anchor="end">{work}</text>',
            f'<rect x="{LABELS}" y="{top}" width="{FULL / lead:.0f}" height="12" fill="{OURS}"/>',
            f'<rect x="{LABELS}" y="{top + 13}" width="{FULL}" height="12" fill="{THEIRS}"/>',
        ]
    size = f'viewBox="0 0 {LABELS + FULL + 20} {height}" font-family="sans-serif" font-size="13"'
    return "\n".join([f'<svg xmlns="http://www.w3.org/2000/svg" {size}>', *parts, "</svg>\n"])
