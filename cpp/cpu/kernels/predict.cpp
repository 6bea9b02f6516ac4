#include "math/elementary.hpp"
