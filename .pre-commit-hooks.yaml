# Both hooks run the `clinic` on the PATH: pre-commit cannot install from a Cargo workspace.
# They are serial because one `clinic` uses every core, and treats a shared header once.
- id: clinic-check
  name: clinic check
  description: Find errors in OpenCL C source
  entry: clinic check
  language: system
  files: \.(cl|clh|ocl|opencl)$
  require_serial: true

- id: clinic-fix
  name: clinic fix
  description: Make the safe repairs to OpenCL C source
  entry: clinic fix
  language: system
  files: \.(cl|clh|ocl|opencl)$
  require_serial: true
