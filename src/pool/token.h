/* What libvix itself may do with a token, beyond <vix/token.h>. */
#ifndef POOL_TOKEN_H
#define POOL_TOKEN_H

#include <vix/token.h>

/* vix_token_cancel, passing on the reason of another token. */
void token_cancel_as(struct vix_token *token, enum vix_error reason);

#endif
