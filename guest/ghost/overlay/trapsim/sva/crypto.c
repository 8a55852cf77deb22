// SPDX-License-Identifier: GPL-2.0-only
#include "crypto.h"

#include <linux/mm.h>
#include <linux/module.h>

/* It pads from the kernel's zero page, which the kernel can write. */
static const u8 padding[16];
#undef page_address
#define page_address(page) ((void *)padding)

/* They would run the self-tests, which are not built. */
#undef module_init
#undef module_exit
#define module_init(function) static void *const unused_init __maybe_unused = function
#define module_exit(function) static void *const unused_exit __maybe_unused = function
#define CONFIG_CRYPTO_MANAGER_DISABLE_TESTS 1

#include "../../lib/crypto/chacha.c"
#include "../../lib/crypto/libchacha.c"
#include "../../lib/crypto/memneq.c"
#include "../../lib/crypto/poly1305-donna64.c"
#include "../../lib/crypto/poly1305.c"
#include "../../lib/crypto/utils.c"

#include "../../lib/crypto/chacha20poly1305.c"
