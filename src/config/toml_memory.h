/* For C++ only. */
#ifndef MACSECD_CONFIG_TOML_MEMORY_H
#define MACSECD_CONFIG_TOML_MEMORY_H

/** While one exists, what its thread allocates with `new` is locked, and wiped when deleted. */
struct locked_allocations {
	locked_allocations();
	~locked_allocations();
};

#endif
