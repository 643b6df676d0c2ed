// Gridloom's C++ client. docs/cpp.md is the reference.
#pragma once

#include <gridloom/algorithms.h>
#include <gridloom/array.h>
#include <gridloom/connection.h>
#include <gridloom/errors.h>
#include <gridloom/expressions.h>
#include <gridloom/kernel.h>
#include <gridloom/published.h>
#include <gridloom/repeat.h>
