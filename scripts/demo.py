import fastes

for title, data, horizon in (
    ("Monthly airline passengers, 1949 to 1960", fastes.datasets.air_passengers(), 12),
    ("Weekly demand for 1,000 made-up SKUs", fastes.datasets.skus(1000), 8),
):
    search = fastes.grid_search(data, horizon)
    print(f"\n== {title} ==", search, "", search.forecast(), sep="\n")

print("\n== The same SKUs by the blend, with no search ==", fastes.forecast(data, horizon), sep="\n")
