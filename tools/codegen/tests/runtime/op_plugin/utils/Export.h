#pragma once

#define OP_PLUGIN_HIDDEN __attribute__((visibility("hidden")))
