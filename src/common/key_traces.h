/*
 * Code that computes with a key leaves pieces of it behind: on the stack, in vector registers, and
 * in libraries' contexts. To clear those after every burst would cost each frame, so they are kept
 * out of swap instead, and wiped when a key has gone.
 */
#ifndef MACSECD_COMMON_KEY_TRACES_H
#define MACSECD_COMMON_KEY_TRACES_H

/** Locks the part of this thread's stack that the caller's calls will use. */
void key_traces_lock_stack(void);

/** Gives OpenSSL and libgcrypt locked memory that is wiped when freed. Call before using them. */
void key_traces_lock_libraries(void);

/**
 * Wipes this thread's vector registers, and what the caller's earlier calls left on the stack.
 * A new thread starts with its creator's registers, and may never overwrite them.
 */
void key_traces_wipe(void);

#endif
