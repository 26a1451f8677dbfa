scissorhands_library(fuzz_targets
  SOURCES device_code_targets.cpp run_targets.cpp targets.cpp tensor_targets.cpp text_targets.cpp
  PUBLIC sh::cases sh::checkpoint sh::fatbin sh::sweeps sh::text sh::virtual_core)
target_compile_definitions(sh_fuzz_targets PRIVATE SCISSORHANDS_SOURCE_DIR="${PROJECT_SOURCE_DIR}")

scissorhands_tests(fuzz SOURCES replay_test.cpp LIBRARIES sh::fuzz_targets)

# Every build compiles the entry point, so that it is checked.
add_library(sh_fuzz_entry OBJECT entry.cpp)
target_link_libraries(sh_fuzz_entry PUBLIC sh::fuzz_targets)

if(SCISSORHANDS_FUZZ)
  add_executable(fuzzer)
  target_link_libraries(fuzzer PRIVATE sh_fuzz_entry)
  target_link_options(fuzzer PRIVATE -fsanitize=fuzzer)
endif()
