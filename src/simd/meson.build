if host_machine.cpu_family() == 'x86_64'
  avx2 = ['-mavx2', '-mfma', '-mf16c', '-mbmi']
  avx512 = avx2 + ['-mavx512f', '-mavx512bw', '-mavx512dq', '-mavx512vl']
  levels = {'baseline': [], 'avx2': avx2, 'avx512': avx512, 'avx512vnni': avx512 + ['-mavx512vnni']}
else
  levels = {'neon': []}
endif

level_libraries = []
foreach level, flags : levels
  level_libraries += static_library(
    level,
    'level.c',
    c_args: ['-DLEVEL=' + level] + flags,
    gnu_symbol_visibility: 'hidden',
  )
endforeach

simd = declare_dependency(sources: 'dispatch.c', link_with: level_libraries)
