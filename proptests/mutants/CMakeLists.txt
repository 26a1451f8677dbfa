scissorhands_library(toy APART
  SOURCES arithmetic.cpp correct_variants.cpp faults.cpp toy_cache.cpp toy_model.cpp
  PUBLIC sh::base
  PRIVATE sh::transformer)
scissorhands_library(toy_attend SOURCES attend/*.cpp PUBLIC sh::base)
scissorhands_library(toy_choices SOURCES choices/*.cpp PUBLIC sh::toy)

add_library(mutants MODULE plugin.cpp)
target_link_libraries(mutants PRIVATE sh::toy_attend sh::toy_choices)
set_target_properties(mutants PROPERTIES PREFIX "")

# Without these, g++ does not vectorise the toy kernel's loops. Neither changes a result.
foreach(target mutants sh_toy_attend)
  target_compile_options(${target} PRIVATE $<$<CONFIG:Release>:-O3> -fno-trapping-math)
endforeach()

add_executable(fault_study allclose.cpp study.cpp)
target_link_libraries(fault_study PRIVATE sh::cases sh::toy_attend sh::toy_choices)
add_dependencies(fault_study mutants sh_worker)
