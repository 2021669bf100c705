const char* kw_last_error(void) { return ""; }
int kw_abi_version(void) { return 2; }
