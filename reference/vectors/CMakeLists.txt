scissorhands_library(vectors SOURCES dispatch.cpp product.cpp PUBLIC sh::base)

# Compiles the kernels for one width, with the instructions that the further arguments allow.
# They are always optimised, so that they inline what they take from other headers. A copy of such
# a function with wider instructions could otherwise reach code that runs on any processor.
function(scissorhands_kernels width)
  add_library(sh_kernels_${width} OBJECT kernels.cpp)
  target_compile_definitions(sh_kernels_${width} PRIVATE
    SCISSORHANDS_LANES=${width} SCISSORHANDS_LANES_NAME="${width}")
  target_compile_options(sh_kernels_${width} PRIVATE -O3 -ffp-contract=fast ${ARGN})
  target_sources(sh_vectors PRIVATE $<TARGET_OBJECTS:sh_kernels_${width}>)
endfunction()

if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
  scissorhands_kernels(avx2 -march=x86-64 -mtune=generic -mavx2 -mfma -mf16c)
  scissorhands_kernels(avx512 -march=x86-64 -mtune=generic -mavx512f -mfma -mf16c)
  scissorhands_kernels(plain -march=x86-64)
else()
  scissorhands_kernels(plain)
endif()
