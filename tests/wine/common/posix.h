/* What the emulator's sources take from Linux's headers. It comes before each file. */
#pragma once

#define COBJMACROS
#define WIN32_LEAN_AND_MEAN
#include <string.h>
#include <windows.h>

#define O_CLOEXEC 0
#define MIN(a, b) ((a) < (b) ? (a) : (b))
#define MAX(a, b) ((a) > (b) ? (a) : (b))
#define roundup(size, unit) (((size) + (unit) - 1) / (unit) * (unit))

/* The adapter of every stand-in. A real one has zeros too, which end a string. */
#define EMULATED_LUID "\x4c\x00\x01\x00\x00\x00\x00\x00"
