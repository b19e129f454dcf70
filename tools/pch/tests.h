// These headers are precompiled for the unit tests.
#include <doctest/doctest.h>

#include <filesystem>
#include <random>

#include "common.h"
