project(
  'lowdim',
  'c',
  'cython',
  version: files('src/lowdim/VERSION'),
  meson_version: '>=1.3',
  default_options: ['buildtype=release', 'c_std=c11'],
)

py = import('python').find_installation(pure: false)

install_subdir(
  'src/lowdim',
  install_dir: py.get_install_dir(),
  install_tag: 'python-runtime',
  exclude_directories: ['_kernels'],
)
translate = files('tools/translate.py')
subdir('src/lowdim/_kernels')
