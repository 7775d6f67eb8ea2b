// REASON(name, meaning, notice). The meaning is the footnote of an unknown value, and the manual's row. A notice
// follows the details in a message of the library or of `doctor`, and is empty where there is none.
REASON(instrumented, "no launch ran undisturbed, and counting slows a kernel down. Add `-m efficiency,gputime` (under the instrumenting engine, `--replay application` too).", "")
REASON(no_accesses, "the kernel makes no such access.", "")
REASON(tma, "the kernel makes such accesses only by TMA, which has no efficiency. `-m tma_load_bytes,tma_store_bytes` counts its bytes.", "")
REASON(texture, "the kernel makes such accesses only through textures or surfaces, which are not counted.", "")
REASON(none_counted, "the kernel makes no such access, or makes them by TMA or through textures.", "")
REASON(division_by_zero, "the formula's divisor was 0.", "")
REASON(overflow, "the formula's result is too large for a double.", "")
REASON(not_timed, "no valid timestamps arrived.", "")
REASON(between_windows, "the launches fell between the timing windows. Add `-m none` to time every launch.", "")
REASON(not_sampled, "sampling picked no launch. Add `--sample all`.", "")
REASON(not_traced, "launches from other kernels are counted only with `--engine instrument --sample all`, outside graphs and with no filter.", "")
REASON(generic_pointers, "the counters took accesses to shared or local memory for global ones. Add `--engine instrument`.", "")
REASON(not_on_chip, "this GPU has no such counter.", "")
REASON(no_equivalent, "today's GPUs have no counterpart. `warptally metrics NAME` says what to use.", "")
REASON(other_engine, "only the other engine counts this. Add `--replay application`.", "")
REASON(needs_own_run, "PCIe and NVLink counters cannot be collected beside others. Give them a run of their own.", "")
REASON(no_line_info, "the code has no line information. Build it with `-lineinfo`.", "")
REASON(no_debug_info, "the host code has no line information. Build it with `-g`.", "")
REASON(no_own_frame, "no frame of the program's own could be named, as in a stripped program.", "")
REASON(several_sites, "the row has launches from several call sites. Add `--by site`.", "")
REASON(not_closed, "the range was never closed.", "")
REASON(too_short, "the kernel is too short for the GPU's samples to tell it from its neighbours.", "")
REASON(overlapped, "the graph node ran beside another, and the GPU's samples hold both.", "")
REASON(unit_unseen, "no unit that could be watched is busy, and some could not be watched.", "")
REASON(unknown_chip, "this release does not know how fast this GPU can calculate.", "")
REASON(no_peak, "the launches are too short for any unit to matter.", "")
REASON(no_samples, "no sample fell on the line. `warptally explain` samples kernels that take much time and were built with `-lineinfo`.", "")
REASON(no_mix, "the kernel's instructions were not sampled, so its arithmetic is unknown.", "")
REASON(tensor_types, "the kernel uses the tensor cores, whose counter does not tell how many operations they did.", "")
REASON(not_counted, "the hardware counters were not read for it.", "")
REASON(not_explained, "the records hold too little to tell. Run `warptally explain`.", "")
REASON(causes_unseen, "no fault was found, but not every cause could be looked for.", "")
REASON(cut_short, "the process ended abruptly or is still running, and the results had not arrived.", "")
REASON(not_recorded, "the records do not hold this.", "")
REASON(counters_denied, "this user may not read the hardware counters. Add `--engine instrument`, or see `warptally doctor`.",
       "This user may not read the GPU's counters (ERR_NVGPUCTRPERM). `--engine instrument` needs none. For the counters, an administrator puts `options nvidia NVreg_RestrictProfilingToAdminUsers=0` in /etc/modprobe.d/nvidia-profiling.conf and reboots, or gives the container `--cap-add SYS_ADMIN`.")
REASON(counters_busy, "another process holds the hardware counters. Add `--engine instrument`, or see `warptally doctor`.",
       "Another process holds the GPU's counters: DCGM, ncu, or another warptally on the same GPU. `--engine instrument` needs none. To free them, end that process or run `dcgmi profile --pause`.")
REASON(counters_unsupported, "this GPU offers no hardware counters here. Add `--engine instrument`, or see `warptally doctor`.",
       "CUPTI offers no counters under MPS, in green contexts, before Turing, or on some virtual GPUs. `--engine instrument` needs none. `echo quit | nvidia-cuda-mps-control` stops MPS.")
REASON(collection_failed, "a call into NVIDIA's libraries failed. See the run's messages and `warptally doctor`.",
       "What was measured is kept, and the program runs on. `warptally doctor` may find the cause.")
REASON(replay_too_large, "kernel replay would have to save too much device memory. Add `--replay application`.",
       "Such launches are only timed. `--replay application` copies nothing, and --replay-limit raises the limit.")
REASON(low_memory, "patched code needs device memory, and the program left too little. Add `--engine counters`.",
       "Patched code needs device memory, and the program has left too little. Leave some free, or use `--engine counters`, which needs none for the efficiencies.")
REASON(needs_replay, "the metrics need several passes. Drop `--replay none`.",
       "The metrics need several passes, and `--replay none` forbids that. Drop it, or ask for fewer.")
REASON(graph_node, "the counters cannot measure nodes of a CUDA graph. Add `--engine instrument`.",
       "The counters cannot measure the nodes of a CUDA graph, so those are only timed. `--engine instrument` measures them.")
REASON(unsupported_launch, "this way of launching cannot be measured. Use cuLaunchKernel or <<<>>>.",
       "Launches by cuLaunchGrid or across several devices are not measured, nor is a graph whose kernels launch others. Launch such kernels with cuLaunchKernel to measure them.")
REASON(communication, "NCCL and NVSHMEM kernels wait for other processes. Name one with `--never-waits` to measure it anyway.",
       "NCCL and NVSHMEM kernels wait for each other, so they are not measured. To measure one anyway, name it with --never-waits.")
REASON(may_wait, "the kernel has a loop that may wait for later work, and counting it could hang the program. Add `--engine instrument`, or name it with `--never-waits` if it does not wait.",
       "It has a loop that may wait for the host or for a later launch, and counting it would then hang the program. So it is only timed. `--engine instrument` measures it safely. If it waits for nothing outside itself, name it with --never-waits.")
REASON(unread_code, "the kernel's machine code could not be read, so it may wait for later work. Add `--engine instrument`, or name it with `--never-waits` if it does not wait.",
       "Its machine code could not be read, and counting a kernel that waits for later work would hang the program. So it is only timed. `--engine instrument` measures it safely. If it waits for nothing outside itself, name it with --never-waits.")
REASON(early_code, "the kernel was loaded before collection began, so whether it waits for later work is unknown. Profile the program from its start.", "")
REASON(gpu_busy, "earlier work was still running, and might have been waiting for the host. Add `--engine instrument`, or name with `--never-waits` a kernel that was wrongly taken to wait.",
       "Measuring must wait for all earlier work, and some of that did not finish in time or may have been waiting for the host. `--engine instrument` seldom needs to wait. If a kernel was wrongly taken to wait, name it with --never-waits.")
REASON(held_up, "the kernel may wait for the host, and warptally held the host up while it ran. Add `-m none`.", "")
REASON(code_unloaded, "the program unloads code often, and the budget could not pay for restarting the counters each time. Add `--engine instrument` or `--overhead 100`.",
       "After code is unloaded, NVIDIA's profiler must be replaced, which takes about 0.2 s. The budget for that is spent, so some kernels are only timed. `--engine instrument` has no such cost, and `--overhead 100` lifts the limit.")
REASON(replay_prints, "the kernel prints, and kernel replay would repeat its output. Add `--replay application`.",
       "It calls printf, and kernel replay would repeat its output. So it is only timed. `--replay application` measures it.")
REASON(capturing, "a stream was being captured, and measuring would have disturbed that.",
       "Launches made while a stream was being captured were not measured, so as not to disturb it.")
REASON(ring_full, "the instrumenting engine had no free slot. Measure fewer launches, with `--sample` or `--kernel`.",
       "The instrumenting engine ran out of slots, so some launches were not measured. Measure fewer, with --sample or --kernel.")
REASON(unfinished, "the kernel was still running when the process ended. Synchronise before the exit.",
       "Some kernels were still running at the end, and have no result. Synchronise before the exit.")
REASON(gpu_fault, "the program faulted on the GPU.",
       "The program faulted on the GPU, and results not yet read were lost. compute-sanitizer finds the fault.")
REASON(bad_setting, "a `WARPTALLY_` variable is misspelt or has a bad value, and is ignored.",
       "The program runs on without that setting. `warptally run --help` lists the options.")
REASON(filter_matched_nothing, "a pattern matched no name, or no launch passed the filters. A run without filters lists every kernel.",
       "A run without filters lists every kernel.")
REASON(delay_too_long, "the program or the collection ended within `--delay`.",
       "Give a shorter --delay.")
REASON(sites_incomplete, "there were too many stacks, Python's frames could not be read, or `addr2line` of binutils gave no answer.",
       "Such launches are recorded without their line.")
REASON(too_many_ranges, "NVTX ranges have over 16,384 names, and further ones get no totals. Leave step numbers out of the names.",
       "Further names get no totals, and still filter and mark launches. Leave step numbers out of the names.")
REASON(output_failed, "the disk is full, or the path cannot be written. Nothing more is recorded.",
       "The program runs on, and nothing more is recorded. Give --output a place with room.")
REASON(output_renamed, "the file exists or is another process's. Put `%p` or `%r` in `--output`, or add `--force`.",
       "Put %p or %r in --output to give each process a name, or add --force to overwrite.")
REASON(records_dropped, "records were lost, mostly because they came faster than they could be taken. Select fewer launches, drop `--trace`, or write to a faster disk.",
       "Traces, copies, ranges and call sites lack those. Kernels' calls are whole unless they have `>`. Select fewer launches, or write to a faster disk.")
REASON(driver_unavailable, "`libcuda.so.1` is absent or too old, or sees no GPU. In a container, add `--gpus all`.",
       "Install NVIDIA's driver, or start the container with `--gpus all`.")
REASON(cupti_unavailable, "the profiler of this CUPTI does not work with the driver. Add `--engine instrument`, or see `warptally doctor`.",
       "Give --cupti-library (WARPTALLY_CUPTI_LIBRARY) a libcupti from CUDA 12.6 to 13.x that is no newer than the driver: the Toolkit has it in extras/CUPTI/lib64.")
REASON(cupti_replaced, "the first CUPTI is newer than the driver and failed its trial, so another is used. Name that one with `--cupti-library`.",
       "The figures are the same with either. A newer driver, or --cupti-library, saves this trial at each start.")
REASON(capture_broken, "counting a launch invalidated a stream capture that began before the collection. Attach later, or use `-m bounds` or `-m none`.",
       "The program gets an error as it ends that capture. CUDA shows no capture that began before the collection did, until it launches. Attach once the program has built its graphs, or use `-m bounds` or `-m none`, which break none.")
REASON(earlier_graphs, "the job has made CUDA graphs, so `attach` gives no source lines. Start it with `--dormant --lines`.",
       "The job has made CUDA graphs, so its kernels get no source lines: sampling could break a stream capture that began unseen. Start it with `--dormant --lines` to get them.")
REASON(first_replay, "under `--dormant --lines`, no collection can begin while a graph's first launch runs. Try again.",
       "Under `--dormant --lines` no collection can begin until it has. Try again then, or start the job without `--lines`.")
REASON(repeat_failed, "repeating a launch failed, and the program's results may be wrong. Run it again with `--replay none`.",
       "The program's results may be wrong from that kernel on. `--replay none` repeats no launch.")
REASON(instrument_unavailable, "`libsanitizer-public.so` does not load, or this build lacks the engine. Install compute-sanitizer, or add `--sanitizer-library`. On a Jetson, join the group `debug`.",
       "The instrumenting engine needs libsanitizer-public.so: install the CUDA Toolkit's compute-sanitizer, or name the file with --sanitizer-library (WARPTALLY_SANITIZER_LIBRARY). On a Jetson, the user must be in the group `debug`.")
REASON(subscriber_taken, "another profiler came first, so nothing is measured. Run without it.",
       "A process can have one profiler, so warptally steps aside and measures nothing. Run without the other tool.")
REASON(engine_chosen, "`--lines` or a metric needs the instrumenting engine, which times only some launches. `--replay application` times all.",
       "It times only a sample of the launches that it does not measure, outside graphs. `--replay application` times all.")
REASON(api_untimed, "the instrumenting engine cannot time API calls. Time them in a run with `-m none --api`.",
       "The instrumenting engine cannot time API calls. Time them in a run with `-m none --api`.")
REASON(metric_unavailable, "this GPU or engine cannot give a metric. `warptally metrics NAME` says what it needs.",
       "`warptally metrics NAME` says what each needs.")
REASON(replay_cost, "each measured launch saves and restores device memory. If that is slow, add `--replay application`.",
       "`--replay application` runs the whole program once for each pass instead, and copies nothing.")
REASON(slow_launch, "a measured launch has run for 3 s. It is long, or waits for later work. Leave it out with `--exclude`, or try the other engine.",
       "Measuring slows a kernel, and under the counters one that waits for later work never ends. If the program hangs or is too slow, leave that kernel out with --exclude.")
REASON(graph_condition, "CUPTI does not trace the kernels inside a graph's conditional nodes. Add `--engine instrument`, which gives a loop's kernel one record for each replay.",
       "CUPTI does not trace the kernels inside a graph's conditional nodes, so the totals lack them. `--engine instrument` sees them.")
REASON(lines_incomplete, "a kernel has more memory instructions than `--lines` can hold. Its totals are whole, and its lines are not.",
       "A kernel had more memory instructions than --lines can hold. Its totals are whole, and its lines are not. Split the kernel to see them all.")
