scissorhands_library(toy APART
  SOURCES arithmetic.cpp correct_variants.cpp faults.cpp toy_cache.cpp toy_model.cpp
  PUBLIC sh::base
  PRIVATE sh::transformer)

add_library(mutants MODULE plugin.cpp)
target_link_libraries(mutants PRIVATE sh::toy)
set_target_properties(mutants PROPERTIES PREFIX "")

add_executable(fault_study study.cpp)
target_link_libraries(fault_study PRIVATE sh::cases sh::toy)
add_dependencies(fault_study mutants sh_worker)
