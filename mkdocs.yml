# The manual as a site: `make docs`. docs/hooks.py gives it the repository's layout, so paths here
# start from the top of the repository.
site_name: mecsim
strict: true
hooks: [docs/hooks.py]
extra_css: [docs/site.css]

validation:
  omitted_files: warn
  absolute_links: warn
  unrecognized_links: warn
  anchors: warn

theme:
  name: material
  font: false # the default fonts come from another host
  palette: {primary: blue grey, accent: deep orange}
  features: [navigation.footer, search.highlight, toc.follow]

markdown_extensions:
  - pymdownx.arithmatex: {generic: true, tex_inline_wrap: ["", ""], tex_block_wrap: ["", ""]}
  - pymdownx.highlight
  - pymdownx.superfences
  - toc:
      permalink: true
      slugify: !!python/object/apply:pymdownx.slugs.slugify {kwds: {case: lower}} # as on GitHub

plugins:
  - search:
      separator: '[\s\-_.,:=()\[\]/]+'
  - offline
  - mkdocstrings:
      handlers:
        python:
          paths: [.]
          options:
            extensions: [docs/field_comments.py]
            filters: ["!^_", "!^(model_config|without_absent)$"]
            group_by_category: false
            inherited_members: true
            members_order: [__all__, source]
            line_length: 88
            merge_init_into_class: true
            separate_signature: true
            show_bases: false
            show_if_no_docstring: true
            show_labels: false
            show_root_toc_entry: false
            show_signature_annotations: true
            show_source: false

nav:
  - Home: README.md
  - Start:
      - docs/tutorial.md
      - docs/guide.md
      - docs/gallery.md
      - docs/glossary.md
  - How to:
      - docs/scenarios.md
      - docs/data.md
      - docs/sweeps.md
      - docs/figures.md
      - docs/trace.md
      - docs/extending.md
      - docs/learning.md
  - Tasks and devices:
      - docs/model.md
      - docs/policies.md
      - docs/traffic.md
      - docs/waiting.md
      - docs/splitting.md
      - docs/variants.md
      - docs/graphs.md
      - docs/batteries.md
  - Radio and network:
      - docs/channel.md
      - docs/modem.md
      - docs/uplinks.md
      - docs/city.md
      - docs/cells.md
      - docs/interference.md
      - docs/servers.md
  - Privacy:
      - docs/privacy.md
      - docs/grouping.md
      - docs/places.md
      - docs/pseudonyms.md
      - docs/regrouping.md
      - docs/diagnosis.md
      - docs/projection.md
  - Look up:
      - docs/keys.md
      - docs/results.md
      - docs/interface.md
  - Python API:
      - api/mecsim.md
      - api/mecsim.plot.md
      - api/mecsim.policies.md
      - api/mecsim.gym.md
      - api/mecsim.grouping.md
      - api/mecsim.diagnosis.md
      - api/mecsim.projection.md
  - The project:
      - docs/validation.md
      - docs/performance.md
      - docs/architecture.md
      - CONTRIBUTING.md
