# Each file is a test. torch_test.py and triton_test.py have nothing to run without PyTorch, and
# pytest then ends with 5.
foreach(name attention cache choices features manual probes processes reference torch traces
             triton virtual_gpu worker
             needle policy prompts unused_options)
  set(folder proptests/python)
  if(name STREQUAL "probes")
    set(folder proptests/virtual/probes)
  endif()
  if(SCISSORHANDS_PYTHON)
    add_test(NAME python.${name} WORKING_DIRECTORY ${PROJECT_SOURCE_DIR}
      COMMAND ${SCISSORHANDS_PYTHON} -B -m pytest -q -rs ${folder}/${name}_test.py)
  else()
    add_test(NAME python.${name} COMMAND sh -c "echo SCISSORHANDS_PYTHON is not set; exit 5")
  endif()
  set_tests_properties(python.${name} PROPERTIES SKIP_RETURN_CODE 5
    ENVIRONMENT PYTHONPATH=${CMAKE_LIBRARY_OUTPUT_DIRECTORY}/python)
endforeach()
