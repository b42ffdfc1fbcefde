"""Markdown tables for the GA benchmarks."""


def print_table(heads, rows):
    for cells in [heads, ["---"] * len(heads), *rows]:
        print("| " + " | ".join(map(str, cells)) + " |")
    print()


def verdict(met):
    return "met" if met else "missed"


def print_row(*cells):
    print("|", " | ".join(cells), "|", flush=True)
