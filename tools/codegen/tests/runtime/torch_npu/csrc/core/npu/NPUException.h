#pragma once

enum class ErrCode { NOT_SUPPORT };

#define PTA_ERROR(code) (static_cast<void>(code), " [" #code "]")
