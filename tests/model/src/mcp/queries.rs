// SPDX-License-Identifier: GPL-2.0-only

//! The commands that change nothing in the MFW.

use qed_hsi::mfw::*;
use zerocopy::{FromBytes, IntoBytes};

use super::storage;
use crate::board::{Family, Mode};
use crate::chip::Chip;
use crate::resources::{Grant, Resource};
use crate::settings::Transport;

const FILTER_BANKS: u32 = 8;

/// Gives the response's code.
pub fn answer(chip: &mut Chip, command: u32, mailbox: &mut PublicDrvMb) -> u32 {
    let mfw = chip.settings.board.mfw;
    mailbox.fw_mb_param = match command {
        DRV_MSG_GET_RESOURCE_ALLOC_MSG => return describe_resource(chip, mailbox),
        DRV_MSG_CODE_GET_PF_RDMA_PROTOCOL => match chip.settings.transport {
            Transport::Roce => FW_MB_PARAM_GET_PF_RDMA_ROCE,
            Transport::Iwarp => FW_MB_PARAM_GET_PF_RDMA_IWARP,
            Transport::Both => FW_MB_PARAM_GET_PF_RDMA_BOTH,
            Transport::Neither => FW_MB_PARAM_GET_PF_RDMA_NONE,
        },
        DRV_MSG_CODE_GET_MFW_FEATURE_SUPPORT if mfw.features != 0 => mfw.features,
        DRV_MSG_CODE_GET_PPFID_BITMAP if mfw.answers_queries => filter_banks(chip),
        DRV_MSG_CODE_BIST_TEST if mfw.answers_queries => match mailbox.drv_mb_param & 0xff {
            DRV_MB_PARAM_BIST_NVM_TEST_NUM_IMAGES => storage::IMAGES,
            DRV_MB_PARAM_BIST_REGISTER_TEST | DRV_MB_PARAM_BIST_CLOCK_TEST => {
                match chip.settings.self_test_fails {
                    true => DRV_MB_PARAM_BIST_RC_FAILED,
                    false => DRV_MB_PARAM_BIST_RC_PASSED,
                }
            }
            DRV_MB_PARAM_BIST_NVM_TEST_IMAGE_BY_INDEX => {
                let index = DRV_MB_PARAM_BIST_TEST_IMAGE_INDEX.get(mailbox.drv_mb_param);
                let image = storage::describe_image(index);
                image
                    .write_to_prefix(&mut mailbox.union_data)
                    .expect("it fits");
                size_of_val(&image) as u32
            }
            _ => return FW_MSG_CODE_UNSUPPORTED,
        },
        DRV_MSG_CODE_NVM_READ_NVRAM => return storage::read_flash(chip, mailbox),
        DRV_MSG_CODE_TRANSCEIVER_READ => return storage::read_module(chip, mailbox),
        DRV_MSG_CODE_OS_WOL if mfw.answers_queries => return FW_MSG_CODE_OS_WOL_SUPPORTED,
        DRV_MSG_CODE_OV_UPDATE_WOL if mfw.answers_queries => 0,
        DRV_MSG_CODE_GET_ENGINE_CONFIG if mfw.answers_queries => {
            let engine = chip.settings.rdma_engine;
            FW_MB_PARAM_ENG_CFG_FIR_AFFIN_VALID.flag(true)
                | FW_MB_PARAM_ENG_CFG_FIR_AFFIN_VALUE.val(engine)
                | FW_MB_PARAM_ENG_CFG_L2_AFFIN_VALID.flag(true)
                | FW_MB_PARAM_ENG_CFG_L2_AFFIN_VALUE.val(engine)
        }
        DRV_MSG_CODE_GET_STATS
        | DRV_MSG_CODE_GET_TLV_DONE
        | DRV_MSG_CODE_BW_UPDATE_ACK
        | DRV_MSG_CODE_S_TAG_UPDATE_ACK => {
            chip.count("mfw-replies");
            0
        }
        _ => return FW_MSG_CODE_UNSUPPORTED,
    };
    FW_MSG_CODE_OK
}

/// A function that has its port to itself gets several.
fn filter_banks(chip: &Chip) -> u32 {
    let board = chip.settings.board;
    let own = match board.family {
        Family::Ah => board.pf() / board.ports_in_engine(),
        Family::Bb => board.pf(),
    };
    match board.mode {
        Mode::Plain if board.visible_functions() == board.ports => {
            (1 << own) | (1 << (FILTER_BANKS / 2 - 1))
        }
        _ => 1 << own,
    }
}

pub fn describe_resource(chip: &Chip, mailbox: &mut PublicDrvMb) -> u32 {
    let (asked, _) = ResourceInfo::read_from_prefix(&mailbox.union_data).expect("it fits");
    let resource = match asked.res_id {
        RESOURCE_NUM_SB_E => Some(Resource::StatusBlock),
        RESOURCE_NUM_L2_QUEUE_E => Some(Resource::L2Queue),
        RESOURCE_NUM_VPORT_E => Some(Resource::Vport),
        RESOURCE_NUM_RSS_ENGINES_E => Some(Resource::RssEngine),
        RESOURCE_NUM_PQ_E => Some(Resource::PhysicalQueue),
        RESOURCE_NUM_RL_E => Some(Resource::RateLimiter),
        RESOURCE_VFC_FILTER_E => Some(Resource::MacFilter),
        RESOURCE_ILT_E => Some(Resource::IltLine),
        RESOURCE_CQS_E => Some(Resource::Cnq),
        RESOURCE_RDMA_STATS_QUEUE_E => Some(Resource::RdmaStatsQueue),
        RESOURCE_LL2_QUEUE_E => Some(Resource::Ll2RamQueue),
        RESOURCE_LL2_CQS_E => Some(Resource::Ll2ContextQueue),
        RESOURCE_BDQ_E => None,
        _ => return FW_MSG_CODE_RESOURCE_ALLOC_UNKNOWN,
    };
    if resource
        .is_some_and(|resource| chip.settings.board.grants[resource as usize] == Grant::Unstated)
    {
        return FW_MSG_CODE_RESOURCE_ALLOC_UNKNOWN;
    }
    let range = resource.map_or(0..0, |resource| chip.share_of(resource));
    let info = ResourceInfo {
        res_id: asked.res_id,
        size: range.len() as u32,
        offset: range.start,
        ..Default::default()
    };
    info.write_to_prefix(&mut mailbox.union_data)
        .expect("it fits");
    mailbox.fw_mb_param = mailbox.drv_mb_param;
    FW_MSG_CODE_RESOURCE_ALLOC_OK
}
