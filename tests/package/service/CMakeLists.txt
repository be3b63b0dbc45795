cmake_minimum_required(VERSION 4.4)
project(service CXX)

find_package(graft REQUIRED COMPONENTS control)

add_executable(service service.cpp)
target_link_libraries(service PRIVATE graft::control)
