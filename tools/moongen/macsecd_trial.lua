-- What both scripts share: their options, the generator's two ports, one trial, and CSV files.
--
-- A size is a clear frame without its FCS, and a rate counts those bytes alone, as in macsec-bench.
local device = require "device"
local memory = require "memory"
local mg = require "moongen"
local timer = require "timer"

local trial = {}

local FCS_BYTES = 4
local PREAMBLE_AND_GAP_BYTES = 20
local MACSEC_BYTES = 32 -- A SecTAG with an SCI, and the ICV.
local SHORTEST, LONGEST = 60, 1514
local LOAD_QUEUE, PROBE_QUEUE = 0, 1
local START_SECONDS = 0.5 -- For the counting task to begin polling.
local DRAIN_SECONDS = 2 -- RFC 2544 section 23: wait two seconds for residual frames.
local FIRST_UDP_PORT = 10000
local STRAY_UDP_PORT = 9
local WARM_UP_SECONDS = 0.2
local PAUSE_SECONDS = 0.6 -- After that, for the transmit ring to empty.
local I40E_STEP_MBPS = 50
local RX_DESCRIPTORS = 4096 -- The default of 512 lasts 34 us of short frames at 10 Gb/s.

function trial.fail(format, ...)
	error(format:format(...), 0)
end

--- Parses "1,2,3", given to an option, into whole numbers from lowest to highest.
function trial.numbers(option, text, lowest, highest)
	local numbers = {}
	for item in (text .. ","):gmatch("([^,]*),") do
		local number = item:match("^%d+$") and tonumber(item)
		if not number or number < lowest or number > highest then
			trial.fail('%s: "%s" is not a number from %d to %d', option, item, lowest, highest)
		end
		numbers[#numbers + 1] = number
	end
	return numbers
end

function trial.add_options(parser, seconds)
	parser:argument("tx", "The DPDK port that is wired to gateway A."):convert(tonumber)
	parser:argument("rx", "The DPDK port that is wired to gateway B."):convert(tonumber)
	parser:option("--label", "The run's name in the report: the suite, or none if unprotected.")
	parser:option("--out", "An existing folder for the CSV files."):default(".")
	parser:option("--sizes", "Clear frames, in bytes without FCS."):default("64,512,1500")
	parser:option("--seconds", "The length of a trial."):default(seconds):convert(tonumber)
	parser:option("--link", "The secure link's speed in Mb/s."):default("10000"):convert(tonumber)
	parser:option("--overhead", "Bytes added to a frame: 32, or 0 for none."):convert(tonumber)
end

function trial.check_options(args)
	if not (args.label or ""):match("^[%w][%w ._+-]*$") then
		trial.fail("--label: name the run, with letters, digits, spaces and . _ + -")
	end
	args.overhead = args.overhead or (args.label == "none" and 0 or MACSEC_BYTES)
	if args.seconds <= 0 or args.link <= 0 or args.overhead < 0 then
		trial.fail("--seconds and --link must be above 0, and --overhead at least 0")
	end
	if args.tx == args.rx then
		trial.fail("tx and rx must be two ports")
	end
	args.sizes = trial.numbers("--sizes", args.sizes, SHORTEST, LONGEST)
end

--- The rate of clear frames that fills the secure link once they are protected.
function trial.ceiling_mbps(args, size)
	return args.link * size / (size + args.overhead + FCS_BYTES + PREAMBLE_AND_GAP_BYTES)
end

--- Returns a function that appends a row, given by column name, and flushes it.
function trial.open_csv(args, name, columns)
	local path, header = args.out .. "/" .. name, table.concat(columns, ",")
	local file, problem = io.open(path, "a+")
	if not file then
		trial.fail("--out: cannot write %s", problem)
	end
	local first_line = file:read("*l")
	if first_line and first_line ~= header then
		trial.fail("%s has other columns; move it away, or choose another --out", path)
	end
	file:seek("end")
	if not first_line then
		assert(file:write(header, "\n"))
		assert(file:flush())
	end
	return function(row)
		local fields = {}
		for i, column in ipairs(columns) do
			local value = row[column] or ""
			fields[i] = type(value) == "number" and ("%.12g"):format(value) or value
		end
		assert(file:write(table.concat(fields, ","), "\n"))
		assert(file:flush())
	end
end

function trial.open_ports(args)
	local ports = {
		tx = device.config({ port = args.tx, rxQueues = 2, txQueues = 2 }),
		rx = device.config({ port = args.rx, rxQueues = 2, txQueues = 2, rxDescs = RX_DESCRIPTORS }),
		trials = 0,
	}
	if device.waitForLinks() < 2 then
		trial.fail("a port has no link: check the cables, and start both gateways first")
	end
	return ports
end

function trial.probe_queues(ports)
	return ports.tx:getTxQueue(PROBE_QUEUE), ports.rx:getRxQueue(PROBE_QUEUE)
end

local function limit_rate(port, mbps, size)
	if port:getDriverName():find("i40e") then
		-- It leaves out the FCS, and would round to the nearest step, of which 0 is no limit.
		-- A queue's setRate would add to the last trial's.
		port:setRate(math.max(1, math.floor(mbps / I40E_STEP_MBPS)) * I40E_STEP_MBPS)
	else
		-- The others count the FCS, and also take 0 to mean no limit.
		local limit = math.floor(mbps * (size + FCS_BYTES) / size)
		port:getTxQueue(LOAD_QUEUE):setRate(math.max(1, limit))
	end
end

--- Frames that reached the generator's NIC, and for which it had no room.
local function missed_frames(port)
	return tonumber(port:getStats().imissed)
end

local function send_for(seconds, queue, frames, size)
	local sent, clock = 0, timer:new(seconds)
	while clock:running() and mg.running() do
		frames:alloc(size)
		frames:offloadUdpChecksums()
		sent = sent + queue:send(frames)
	end
	return sent
end

local function make_frames(size, udp_port)
	local pool = memory.createMemPool(function(frame)
		frame:getUdpPacket():fill({
			ethSrc = "02:00:00:00:01:0a",
			ethDst = "02:00:00:00:01:0b",
			ip4Src = "198.18.0.1", -- RFC 2544's range for benchmarks.
			ip4Dst = "198.19.0.1",
			udpSrc = udp_port,
			udpDst = udp_port,
			pktLength = size,
		})
	end)
	return pool:bufArray()
end

--- A task. Returns the frames sent, and frames a second.
function MacsecdSend(queue, size, udp_port, seconds)
	local frames = make_frames(size, udp_port)
	-- Each task starts with a cold JIT, so both first get frames that do not count.
	send_for(WARM_UP_SECONDS, queue, make_frames(size, STRAY_UDP_PORT), size)
	mg.sleepMillis(PAUSE_SECONDS * 1000)
	-- The empty transmit ring fills at once, so only the second half shows the NIC's pace.
	local first = send_for(seconds / 2, queue, frames, size)
	local second = send_for(seconds / 2, queue, frames, size)
	mg.sleepMillis(DRAIN_SECONDS * 1000) -- A task's queues are reset when it ends.
	return first + second, second / (seconds / 2)
end

--- A task. Counts this trial's frames alone, so that a stray frame cannot hide a lost one.
function MacsecdCount(queue, udp_port, seconds)
	local frames, clock, received = memory.bufArray(), timer:new(seconds), 0
	while clock:running() and mg.running() do
		local count = queue:tryRecv(frames, 100)
		for i = 1, count do
			if frames[i]:getUdpPacket().udp:getDstPort() == udp_port then
				received = received + 1
			end
		end
		frames:free(count)
	end
	return received
end

local function describe(row)
	print(("%s, %d bytes: offered %.1f Mb/s, carried %.1f, lost %d of %d frames"):format(
		row.label, row.size, row.offered_mbps, row.carried_mbps, row.lost_frames, row.offered_frames))
	if row.missed_frames > 0 then
		print(("  the generator itself missed %d frames, which count as carried"):format(
			row.missed_frames))
	end
	if math.abs(row.offered_mbps - row.requested_mbps) > 0.05 * row.requested_mbps then
		print(("  the generator did not keep to the %.1f Mb/s asked of it"):format(row.requested_mbps))
	end
end

--- Offers one rate for args.seconds, and calls meanwhile() if it is given.
--- Returns a row for the CSV files, or nil if the user interrupted the trial.
function trial.run(ports, args, size, mbps, meanwhile)
	ports.trials = ports.trials + 1
	local udp_port = FIRST_UDP_PORT + ports.trials
	limit_rate(ports.tx, mbps, size)
	local counter = mg.startTask("MacsecdCount", ports.rx:getRxQueue(LOAD_QUEUE), udp_port,
		2 * START_SECONDS + WARM_UP_SECONDS + PAUSE_SECONDS + args.seconds + DRAIN_SECONDS)
	mg.sleepMillis(START_SECONDS * 1000)
	local sender = mg.startTask("MacsecdSend", ports.tx:getTxQueue(LOAD_QUEUE), size, udp_port,
		args.seconds)
	mg.sleepMillis((WARM_UP_SECONDS + PAUSE_SECONDS / 2) * 1000)
	local missed_before = missed_frames(ports.rx)
	mg.sleepMillis(PAUSE_SECONDS / 2 * 1000)
	if meanwhile then
		meanwhile()
	end
	local sent, frames_per_second = sender:wait()
	local received = counter:wait()
	if not mg.running() then
		return nil
	end
	if received == 0 then
		trial.fail("no frame came back: check the wiring, and `macsecctl show` on both gateways")
	end
	if received > sent then
		trial.fail("%d frames were sent but %d came back: the wiring has a loop", sent, received)
	end
	-- Those crossed both gateways, so they are not the gateways' loss.
	local missed = missed_frames(ports.rx) - missed_before
	received = math.min(sent, received + missed)
	local offered_mbps = frames_per_second * size * 8 / 1e6
	local row = {
		label = args.label,
		size = size,
		ceiling_mbps = trial.ceiling_mbps(args, size),
		requested_mbps = mbps,
		offered_mbps = offered_mbps,
		carried_mbps = offered_mbps * received / sent,
		offered_frames = sent,
		lost_frames = sent - received,
		missed_frames = missed,
	}
	describe(row)
	return row
end

return trial
