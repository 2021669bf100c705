cmake_minimum_required(VERSION 3.13)
project(program C)

find_package(kernelworks 0.1 REQUIRED)
add_executable(program main.c)
target_link_libraries(program PRIVATE kernelworks::kernelworks)
