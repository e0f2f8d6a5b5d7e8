"""Small suites in the published formats."""

GOOD, BAD = "The cats sleep.", "The cats sleeps."


def syntaxgym(items, *formulas):
    """Each item is the regions of the condition `good` and those of the condition `bad`."""

    def condition(name, regions):
        numbered = [{"region_number": n, "content": text} for n, text in enumerate(regions, 1)]
        return {"condition_name": name, "regions": numbered}

    return {
        "meta": {"name": "number_toy", "metric": "sum"},
        "predictions": [{"formula": text} for text in formulas or ["(2;%good%) < (2;%bad%)"]],
        "items": [
            {"item_number": n, "conditions": list(map(condition, ("good", "bad"), item))}
            for n, item in enumerate(items, 1)
        ],
    }
