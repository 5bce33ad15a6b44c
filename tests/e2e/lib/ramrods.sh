# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash
# Ramrods, as the model's settings name them.

# shellcheck disable=SC2034
if [[ $TRANSPORT == roce ]]; then
	FUNC_INIT=2:1 REGISTER_MR=2:3 DEREGISTER_MR=2:4 MODIFY_QP=2:14
else
	FUNC_INIT=5:1 REGISTER_MR=5:3 DEREGISTER_MR=5:4 MODIFY_QP=5:18
fi
