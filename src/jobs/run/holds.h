/* The holds of a receipt on slots and resources, and how much of each is borrowed or lent. */
#ifndef JOBS_RUN_HOLDS_H
#define JOBS_RUN_HOLDS_H

#include "jobs/run/receipt.h"

/* Adds a hold to its stock's counts, or with -1 takes it out while it changes. */
void hold_count(const struct receipt *receipt, const struct hold *hold, int sign);

/* Whether the lender has anything left that the run holds and has not borrowed. */
bool receipt_can_borrow(struct run *run, struct run *lender);

/* Borrows all of that. Without memory it stays counted twice, and this gives false. */
bool receipt_borrow(struct run *run, struct run *lender);

/* The slots, and then the parts of the grant. NULL after the last. */
struct hold *receipt_hold(struct receipt *receipt, size_t index);

/* NULL if it has none of that. */
struct hold *receipt_find_hold(struct receipt *receipt, const struct stock *stock);

/* What the lenders hold of a stock, and have not lent yet. Accepts NULL. */
uint64_t credit_in(const struct credit *credit, const struct stock *stock);

/* Ends all that it has borrowed and lent. */
void receipt_settle_debts(struct receipt *receipt);

#endif
