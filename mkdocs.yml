site_name: dcopula
strict: true
exclude_docs: "*.py"
validation:
  anchors: warn
  omitted_files: warn
theme:
  name: readthedocs
nav:
  - index.md
  - concepts.md
  - Tutorials: [tutorial-climate.md, tutorial-summers.md, tutorial-cosmology.md]
  - Series: [series.md, corrections.md, models.md, probabilities.md, vines.md, families.md, after-the-sweep.md, recipes.md]
  - Fields: [fields.md, gaussianity.md, particles.md]
  - figures.md
  - Running: [commands.md, inputs.md, tables.md, results.md, large-data.md, clusters.md, speed.md]
  - Reference: [methods.md, api.md, contributing.md]
plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [src]
          options:
            docstring_style: numpy
            # Types stand in the signatures, and one entry often describes several arguments.
            docstring_options: { warnings: false }
            show_root_heading: true
            show_source: false
