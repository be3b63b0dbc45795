find_package(Boost 1.81 REQUIRED CONFIG COMPONENTS fiber)
graft_test(fibers SOURCES boost_fiber_test.cpp suspension_test.cpp
           LIBRARIES graft::graft graft-test-support Boost::fiber)
graft_test_in_one_process(fibers)
