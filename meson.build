project(
  'lowdim',
  'c',
  'cython',
  version: files('src/lowdim/VERSION'),
  meson_version: '>=1.3',
  default_options: ['buildtype=release', 'c_std=c11'],
)

py = import('python').find_installation(pure: false)

# Editors read docstrings from the source, so the installed copy spells them out.
custom_target(
  output: 'lowdim',
  command: [py, files('tools/docstrings.py'), meson.current_source_dir() / 'src/lowdim', '@OUTPUT@'],
  build_always_stale: true,
  install: true,
  install_dir: py.get_install_dir(),
  install_tag: 'python-runtime',
)
translate = files('tools/translate.py')
subdir('src/lowdim/_kernels')
