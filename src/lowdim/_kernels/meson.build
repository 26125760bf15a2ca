# Each kernel module, and the precisions that its `real` type is compiled for.
kernels = {
  'algebra/blend': ['f64'],
  'algebra/definite': ['f64'],
  'algebra/gram': ['f32', 'f64'],
  'algebra/lbfgs': ['f64'],
  'algebra/matrices': ['f32', 'f64'],
  'algebra/moments': ['f32', 'f64'],
  'algebra/sparse': ['f32', 'f64'],
  'distances/columnwise': ['f32', 'f64'],
  'distances/inverted': ['f64'],
  'distances/pairwise': ['f32', 'f64'],
  'distances/ranks': ['f64'],
  'embedding/centroids': ['f32'],
  'embedding/links': ['f32'],
  'embedding/perplexity': ['f32'],
  'embedding/pulls': ['f32'],
  'embedding/pushes': ['f32'],
  'embedding/steps': ['f32'],
  'embedding/tree': ['f32'],
  'graphs/dijkstra': ['f64'],
  'graphs/leiden': ['f32'],
  'graphs/paths': ['f32', 'f64'],
  'learning/factors': ['f32', 'f64'],
  'learning/neurons': ['f32', 'f64'],
  'learning/nnls': ['f64'],
  'mds/annealing': ['f32', 'f64'],
  'mds/isotop': ['f32', 'f64'],
  'mds/monotone': ['f32', 'f64'],
  'mds/pivoting': ['f32', 'f64'],
  'mds/settling': ['f64'],
  'mds/stress': ['f32', 'f64'],
  'search/cells': ['f32', 'f64'],
  'search/competition': ['f32', 'f64'],
  'search/planes': ['f32', 'f64'],
  'search/postings': ['f32'],
  'search/shortlists': ['f32', 'f64'],
}

cc = meson.get_compiler('c')
fs = import('fs')
package = 'lowdim/_kernels'
libm = cc.find_library('m', required: false)

# Never -ffast-math: linking with it turns subnormals off for the whole process.
c_args = cc.get_supported_arguments('-fno-math-errno', '-fno-trapping-math')
if cc.get_id() == 'clang-cl'
  c_args += ['/clang:-ffp-contract=fast']
elif cc.get_id() != 'msvc'
  c_args += ['-ffp-contract=fast']
endif
# Clang would name each of Cython's helpers that a kernel does not use.
if cc.get_id().contains('clang')
  c_args += ['-Wno-unused-function']
endif

builds = {'baseline': []}
if host_machine.cpu_family() == 'x86_64'
  msvc_syntax = cc.get_argument_syntax() == 'msvc'
  avx2 = ['-mavx2', '-mfma']
  avx512 = avx2 + ['-mavx512f', '-mavx512dq', '-mavx512vl']
  builds += {
    'avx2': msvc_syntax ? ['/arch:AVX2'] : avx2,
    'avx512': msvc_syntax ? ['/arch:AVX512'] : avx512,
  }
endif

# These kernels have one more build, for processors that multiply and sum four bytes in
# one instruction. Apple's all do, so their baseline has it.
on_bytes = ['search/shortlists']
dot_flags = {}
if host_machine.cpu_family() == 'x86_64' and cc.get_id() != 'msvc'
  dot_flags = {'avx512': ['-mavx512vnni']}
elif host_machine.cpu_family() == 'aarch64' and host_machine.system() == 'linux'
  dot_flags = {'baseline': ['-march=armv8.2-a+dotprod']}
endif

if get_option('instructions') == 'native'
  probe = '#include "cpu.h"\nint main(void) { return cpu_vector_level(); }'
  level = cc.run(probe, include_directories: include_directories('.')).returncode()
  native = ['baseline', 'avx2', 'avx512'][level]
  builds = {native: builds[native]}
endif

cython = meson.get_compiler('cython').cmd_array()
cython_args = [
  '--shared=lowdim._kernels._cyutility',
  '-I' + meson.current_source_dir() / 'include',
  '-Xboundscheck=' + get_option('boundscheck').to_string('True', 'False'),
  '-Xwraparound=False,cdivision=True,initializedcheck=False',
  '-Xauto_pickle=False,autotestdict=False',
]

# The memoryview machinery is compiled once, not into every module.
shared_utility = custom_target(
  output: '_cyutility.c',
  command: [cython, '--generate-shared=@OUTPUT@'],
)
modules = {
  '_cyutility': [shared_utility, [], package],
  '_cpu': ['_cpu.pyx', [], package],
}

sources = []
outputs = []
foreach kernel, _ : kernels
  sources += kernel + '.pyx'
  outputs += fs.name(kernel) + '.c'
endforeach
translations = custom_target(
  input: sources,
  output: outputs,
  depfile: 'translations.dep',
  command: [py, translate, '@OUTDIR@', '@DEPFILE@', '@INPUT@', cython_args],
)

# Cython translates a kernel once. Each build of that C file renames its entry point.
index = 0
foreach path, precisions : kernels
  kernel = fs.name(path)
  translated = translations[index]
  index += 1
  foreach precision : precisions
    variants = builds
    foreach build, flags : dot_flags
      if path in on_bytes and precision == 'f32' and build in builds
        variants += {build + 'dot': builds[build] + flags}
      endif
    endforeach
    foreach build, flags : variants
      if path in on_bytes and '-mavx512f' in flags
        flags += '-mavx512bw'
      endif
      name = f'_@kernel@_@precision@_@build@'
      defines = [f'-DPyInit__@kernel@=PyInit_@name@', '-DLOWDIM_' + precision.to_upper()]
      modules += {name: [translated, flags + defines, package / fs.parent(path)]}
    endforeach
  endforeach
endforeach

foreach name, recipe : modules
  py.extension_module(
    name,
    recipe[0],
    c_args: c_args + recipe[1],
    cython_args: cython_args + ['--module-name', 'lowdim._kernels.' + name],
    dependencies: libm,
    include_directories: 'include',
    limited_api: '3.11',
    subdir: recipe[2],
    install: true,
  )
endforeach
