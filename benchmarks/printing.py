"""Results as Markdown tables."""


def table(title, rows):
    """A column `x` takes in its interval, `x_low` to `x_high`."""

    def cell(row, name):
        value = row.get(name, "")
        interval = f" ({row[f'{name}_low']:.2f} to {row[f'{name}_high']:.2f})" if f"{name}_low" in row else ""
        return f"{value:.3f}{interval}" if isinstance(value, float) else str(value)

    names = [name for name in dict.fromkeys(key for row in rows for key in row) if not name.endswith(("_low", "_high"))]
    lines = [names, ["---"] * len(names), *([cell(row, name) for name in names] for row in rows)]
    print(f"\n{title}\n\n" + "\n".join(f"| {' | '.join(line)} |" for line in lines), flush=True)
