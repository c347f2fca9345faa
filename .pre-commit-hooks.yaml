- id: wgsl-codegen
  name: wgsl-codegen
  description: Fail if the generated WGSL bindings are stale, missing or hand-edited.
  entry: wgsl-codegen --check
  language: python
  pass_filenames: false
  always_run: true
