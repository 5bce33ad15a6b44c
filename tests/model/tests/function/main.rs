// SPDX-License-Identifier: GPL-2.0-only

//! The function's rules and settings, tried with a small driver that can be told to misbehave.

mod bring_up;
mod ethernet;
mod firmware;
mod neighbour;
mod profile;
mod rig;
mod settings;
mod slow_path;
