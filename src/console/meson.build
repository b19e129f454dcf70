console_lib = static_library('console', 'arguments.cpp', 'messages.cpp', dependencies: core_dep)
console_dep = declare_dependency(link_with: console_lib, dependencies: core_dep)
