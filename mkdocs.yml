site_name: edgert
site_dir: build/site
use_directory_urls: false  # So that the site opens from the disk.
theme:
  name: readthedocs
  highlightjs: false  # It would be loaded from the network.
hooks: [docs/mkdocs_hooks.py]
plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [python]
          options:
            allow_inspection: false  # The stubs describe the extension.
            docstring_style: null
            filters: ["!^_", "^__(init|call)__$"]
            inherited_members: true
            members_order: source
            separate_signature: true
            show_if_no_docstring: true
            show_overloads: true
            show_root_heading: true
            show_signature_annotations: true
            show_source: false
markdown_extensions: [mkdocs-click, attr_list]
validation:
  omitted_files: warn
  absolute_links: warn
  unrecognized_links: warn
  anchors: warn
nav:
  - README.md
  - docs/tutorial.md
  - Running a model: [docs/cli.md, docs/pipelines.md, docs/tracking.md, docs/sessions.md, docs/preprocessing.md, docs/infer.md]
  - Video: [docs/sources.md, docs/streams.md, docs/fleets.md, docs/files.md]
  - Preparing a model:
      [docs/export.md, docs/recipes.md, docs/heads.md, docs/quantize.md, docs/compare.md, docs/eval.md, docs/compile.md, docs/self-test.md, docs/estimate.md]
  - Devices: [docs/engine.md, docs/providers.md, docs/ascend.md, docs/kneron.md]
  - The driver monitor: [docs/dms.md, docs/dms-formats.md, docs/dms-models.md]
  - Without Python: [docs/runner.md, docs/cpp.md, docs/c.md, docs/gstreamer.md]
  - Reference: [docs/python.md, docs/commands.md, docs/rules.md, docs/benchmarks.md, docs/versions.md, CHANGELOG.md, CONTRIBUTING.md]
