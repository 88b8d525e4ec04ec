"""Which tests are slow, and which need real processes. A test can also carry either marker itself.

Each entry is the start of a test's id, without `tests/`: a folder, a file or a function.
"""

import inspect

import pytest

# These start a client, or a program that is installed with the clients.
WITH_CLIENTS = (
    "real_clients/",
    "release/",
    "boot/test_boot.py::test_it_gives_the_hand_off",
    "boot/test_recipes.py::test_a_recipe_briefs_the_model",
    "boot/test_wrap.py::test_a_real_client",
    "boot/test_wrap.py::test_another_real_client",
    "boot/test_wrap.py::test_instructions_on_the_command_line_of_codex",
    "boot/test_wrap.py::test_only_a_trusted_projects_codex_instructions",
    "boot/test_wrap.py::test_the_users_codex_profile",
    "cli/test_first_steps.py::test_the_readmes_example",
    "clients/test_documented.py::test_a_plugin_outlives_a_shim",
    "clients/test_documented.py::test_openclaws_plugin",
    "install/test_doctor.py::test_codexs_trust",
    "repository/test_memory_files.py::test_rules_only_gives_guidance",
    "repository/test_memory_files.py::test_turns_and_private_memories_never_go_there",
    "repository/test_memory_files.py::test_two_clones_share_a_memory",
    "repository/test_notes_edits.py::test_a_real_client",
    "server/test_cluster.py",
)

WITH_MODEL = (
    "boot/test_boot.py::test_it_reads_with_or_without_the_daemon",
    "briefing/test_moments.py::test_explain_gives_each_candidates_score",
    "compatibility/test_compatibility.py::test_a_released_servers_database",
    "install/test_doctor.py::test_a_sound_installation_passes",
    "memory/test_memories.py::test_erase_leaves_no_byte",
    "memory/test_memories.py::test_search_is_by_keyword_and_says_so",
    "memory/test_relevance.py::test_a_handful_on_one_subject",
    "memory/test_relevance.py::test_a_long_memory",
    "memory/test_relevance.py::test_a_prompt_gets_nothing_for_its_script",
    "memory/test_relevance.py::test_a_shared_name_says_more",
    "memory/test_relevance.py::test_cues_reach_a_prompt",
    "memory/test_relevance.py::test_the_gate_tightens",
    "server/test_access.py::test_what_is_not_theirs",  # It would pass without one, but must hold for vectors too.
    "server/test_searching.py::test_a_client_of_the_server_finds_an_answer",
    "server/test_tools.py::test_any_text_stays_text",
    "server/test_tools.py::test_it_is_healthy",
    "server/test_tools.py::test_recall_goes_by_meaning",
)

WITH_POSTGRES = (
    "server/test_choosing.py::test_another_server_or_user_starts_from_nothing",
    "server/test_syncing.py::test_what_was_retired_on_another_server",
)

WITH_BROWSER = ("server/test_oauth.py::test_zm_login_uses_the_browser",)

# These need no more than the quick tests do, but take several seconds each.
LONG = (
    "boot/test_wrap.py::test_an_unknown_program_is_refused",
    "briefing/test_composition.py::test_a_session_briefing_fits",
    "capture/test_consent_model.py",
    "capture/test_tailer_model.py",
    "cli/test_terminal.py::test_a_slow_step_shows_progress",
    "cli/test_terminal.py::test_an_interrupted_command",
    "cli/test_terminal.py::test_progress_stays_out_of_pipes",
    "cli/test_terminal.py::test_the_deploy_script_names_its_steps",
    "clients/test_adding_a_client.py",
    "clients/test_contract.py::test_a_bad_payload_blocks_nothing",
    "clients/test_contract.py::test_all_at_once",
    "clients/test_contract.py::test_doctor_uses_every_link",
    "clients/test_cursor.py::test_every_fault_still_gives_json",
    "clients/test_hermes_plugin.py::test_turns_from_an_outage",
    "daemon/test_lifecycle.py::test_a_command_replaces_a_frozen_daemon",
    "daemon/test_lifecycle.py::test_a_frozen_daemon_leaves",
    "daemon/test_lifecycle.py::test_a_hook_starts_it_with_a_clean_environment",
    "daemon/test_lifecycle.py::test_any_home_works",
    "daemon/test_lifecycle.py::test_it_recovers_from_being_killed",
    "daemon/test_lifecycle.py::test_one_daemon_survives_a_race",
    "daemon/test_lifecycle.py::test_the_cache_is_for_its_own_project",
    "daemon/test_lifecycle.py::test_the_shim_gives_up",
    "daemon/test_lifecycle.py::test_the_shim_imports_nothing",
    "daemon/test_lifecycle.py::test_with_no_daemon_there_is_one_warning",
    "daemon/test_mcp.py::test_the_relay_outlives_the_daemon",
    "daemon/test_ownership.py",
    "daemon/test_resting.py",
    "daemon/test_service.py",
    "daemon/test_settings.py::test_one_commands_consent_file",
    "daemon/test_slips.py::test_every_request",
    "erasing/test_restoring.py::test_no_damage_makes_a_restore_fail",
    "erasing/test_with_a_server.py",
    "faults/test_backups.py::test_a_damaged_store_is_restored",
    "faults/test_bounds.py",
    "faults/test_disk.py",
    "faults/test_erasure.py::test_an_erasure_that_was_cut_short",
    "faults/test_fuzz.py",
    "faults/test_kills.py",
    "faults/test_replacement.py",
    "faults/test_watching.py",
    "guard/test_limits.py::test_no_shape_takes_much_memory",
    "guard/test_outages.py::test_a_call_is_judged_while_the_daemon_is_frozen",
    "install/test_at_once.py::test_commands_that_run_at_once",
    "install/test_install.py::test_a_second_install_changes_nothing",
    "install/test_patches.py",
    "install/test_round_trip.py",
    "learning/test_asking.py::test_a_change_of_mind",
    "learning/test_asking.py::test_a_key_goes",
    "learning/test_asking.py::test_a_provider_that_cannot_work",
    "learning/test_asking.py::test_welcome",
    "learning/test_lessons.py::test_answers_fit_in_another_home",
    "memory/test_exchange.py::test_rules_disputes_kinds_and_scopes",
    "memory/test_large_index.py",
    "repository/test_checkouts.py::test_each_checkout_sees_what_was_done",
    "repository/test_memory_files.py::test_a_folder_is_read_only_up_to",
    "repository/test_memory_files.py::test_files_and_a_team_server_stay_apart",
    "server/test_choosing.py::test_a_sign_in_from_0_2_1",
    "server/test_choosing.py::test_signing_in_from_the_home",
    "server/test_connecting.py::test_each_fault_is_one_line",
    "server/test_convergence.py",
    "server/test_oauth.py::test_guessing_a_password",
    "server/test_operating.py::test_a_mistake_is_explained",
    "server/test_operating.py::test_a_port_that_is_taken",
    "server/test_operating.py::test_a_public_url",
    "server/test_operating.py::test_admin_manages_users",
    "server/test_operating.py::test_servers_start_and_migrate",
    "server/test_syncing.py::test_a_fork_corrects",
    "server/test_syncing.py::test_a_late_machine_undoes_nothing",
    "server/test_syncing.py::test_a_project_can_default_to_the_team",
    "server/test_syncing.py::test_a_project_is_found_when",
    "server/test_syncing.py::test_a_refused_write",
    "server/test_syncing.py::test_a_second_machine_gets",
    "server/test_syncing.py::test_a_wrong_clock",
    "server/test_syncing.py::test_an_erasure_leaves_no_trace",
    "server/test_syncing.py::test_an_import_of_someone_elses_export",
    "server/test_syncing.py::test_erasing_ones_own_copy",
    "server/test_syncing.py::test_forgetting_superseding_unsharing",
    "server/test_syncing.py::test_machines_give_back",
    "server/test_syncing.py::test_someone_who_is_removed",
    "server/test_syncing.py::test_two_rewrites_of_one_memory",
    "server/test_two_machines.py",
    "sessions/test_commands.py::test_resume_uses_the_clients_own_transcript",
    "staying_true/test_moving.py::test_a_project_without_a_remote",
    "staying_true/test_moving.py::test_everything_moves",
    "viewer/test_viewer_pages.py::test_a_port_in_use",
)

# These are quick, but are about the daemon or a command as a process.
WITH_PROCESSES = (
    "boot/test_boot.py::test_a_store_from_an_older_version",
    "cli/test_terminal.py",
    "daemon/test_lifecycle.py",
)

_SLOW_FIXTURES = {"own_server", "page"}


def markers_for(item):
    name = item.nodeid.removeprefix("tests/")
    if name.startswith(WITH_CLIENTS):
        yield pytest.mark.slow("clients")
    if name.startswith(WITH_MODEL + WITH_POSTGRES + WITH_BROWSER + LONG) or _asks_for_a_resource(item):
        yield pytest.mark.slow
    if name.startswith(WITH_PROCESSES):
        yield pytest.mark.processes


def _asks_for_a_resource(item):
    """Fixtures that offer both stores take `postgres` in either case, so only the test's own request counts."""
    given = item.callspec.params if hasattr(item, "callspec") else {}
    return (
        not _SLOW_FIXTURES.isdisjoint(item.fixturenames)
        or "postgres" in inspect.signature(item.function).parameters
        or any(isinstance(value, str) and value == "postgres" for value in given.values())
        or given.get("has_model", False)
    )
