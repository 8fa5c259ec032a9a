# Zensical builds the manual from this: see scripts/docs.
site_name: fastes
site_description: Exponential smoothing for parameter searches and demand forecasts
use_directory_urls: false  # So that the pages also open as files.
exclude_docs: |
  *.py
  *.jinja

theme:
  font: false  # The site loads nothing from other hosts.
  icon:
    logo: lucide/chart-line
  features: [content.code.copy, navigation.footer, navigation.sections, search.highlight, toc.follow]
  palette:
    - media: "(prefers-color-scheme: light)"
      scheme: default
    - media: "(prefers-color-scheme: dark)"
      scheme: slate
extra_css: [site.css]

nav:
  - index.md
  - Guides:
      - searching.md
      - forecasting.md
      - data.md
      - drivers.md
      - orders.md
      - planning.md
      - accuracy.md
      - scaling.md
      - comparison.md
      - methods.md
  - Reference:
      - Overview: reference/index.md
      - reference/forecasting.md
      - reference/searching.md
      - reference/fitting.md
      - reference/accuracy.md
      - reference/data.md
      - reference/tools.md
      - reference/plots.md
      - reference/errors.md
      - reference/sktime.md
      - reference/commands.md
      - formats.md
  - The project:
      - benchmarks.md
      - benchmarks-appendix.md
      - training.md
      - architecture.md
      - Changelog: changelog.md

validation:
  omitted_files: warn
  unrecognized_links: warn
  anchors: warn

markdown_extensions:
  - admonition
  - attr_list
  - pymdownx.highlight:
      pygments_lang_class: true
  - pymdownx.snippets:
      check_paths: true
  - pymdownx.superfences
  - toc:
      permalink: true

plugins:
  - search
  - markdown-exec
  - mkdocstrings:
      custom_templates: docs/templates
      handlers:
        python:
          options:
            docstring_style: numpy
            docstring_section_style: list
            inherited_members: true
            separate_signature: true
            show_bases: false
            show_root_heading: true
            show_source: false
