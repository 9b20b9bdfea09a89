-- Runs a MoonGen script against stand-in modules, in simulated time:
--
--     luajit stand_in.lua SCRIPT ARGUMENT...
--
-- The generator's NIC has a transmit ring and a rate limiter. The gateways behind it lose what
-- exceeds FRAMES_PER_SECOND, or does not fit the secure link. These variables set the scene:
local function setting(name, default)
	return tonumber(os.getenv(name)) or default
end
local FRAMES_PER_SECOND = setting("FRAMES_PER_SECOND", math.huge)
local LINK_MBPS = setting("LINK_MBPS", 1000)
local ADDED_BYTES = setting("ADDED_BYTES", 32)
local INTERRUPT_AT = setting("INTERRUPT_AT", math.huge)
local LINKS_UP = setting("LINKS_UP", 2)
local MISS_EVERY = setting("MISS_EVERY", math.huge) -- The generator drops one in so many.
local DRIVER = os.getenv("DRIVER") or "net_ixgbe"

local RING_FRAMES, BURST_FRAMES = 1024, 63
local now = 0

-- Tasks are coroutines, and the one that is due first runs next.
local tasks = {}

local function sleep(seconds)
	coroutine.yield(now + seconds)
end

local function start_task(body, ...)
	local task, arguments = { due = now }, { ... }
	task.thread = coroutine.create(function()
		task.results = { body(unpack(arguments)) }
	end)
	function task.wait()
		while not task.results do
			sleep(0.01)
		end
		return unpack(task.results)
	end
	tasks[#tasks + 1] = task
	return task
end

local function run_tasks()
	while #tasks > 0 do
		local first = 1
		for i, task in ipairs(tasks) do
			first = task.due < tasks[first].due and i or first
		end
		local task = tasks[first]
		now = task.due
		local good, due = coroutine.resume(task.thread)
		if not good then
			io.stderr:write(due, "\n")
			os.exit(1)
		end
		task.due = due
		if task.results then
			table.remove(tasks, first)
		end
	end
end

local function new_frame(udp_port)
	local packet = { udp = {} }
	function packet.fill(_, fields)
		udp_port = fields.udpDst
	end
	function packet.udp.getDstPort()
		return udp_port
	end
	return { getUdpPacket = function() return packet end }
end

local wire = { limit_mbps = 0, idle_at = 0, arrived = 0, strays = 0, overloaded = false }
local FCS_BYTES = DRIVER == "net_i40e" and 0 or 4 -- As its rate limiter counts.
local COLD_FRAMES = 100 -- A task that has just started loses these.
local generator = { missed = 0, seen = 0, cold = 0 }
local stray = new_frame(67)

local function send(_, frames)
	local size = frames.frame_bytes
	local pace = LINK_MBPS * 1e6 / 8 / (size + 24)
	if wire.limit_mbps > 0 then
		pace = math.min(pace, wire.limit_mbps * 1e6 / 8 / (size + FCS_BYTES))
	end
	local capacity = math.min(FRAMES_PER_SECOND, LINK_MBPS * 1e6 / 8 / (size + ADDED_BYTES + 24))
	if wire.frame ~= frames.frame then
		wire.frame, wire.arrived, wire.strays = frames.frame, 0, 3
	end
	wire.overloaded = pace > capacity
	wire.arrived = wire.arrived + BURST_FRAMES * math.min(1, capacity / pace)
	wire.idle_at = math.max(wire.idle_at, now) + BURST_FRAMES / pace
	sleep(math.max(0, wire.idle_at - RING_FRAMES / pace - now))
	return BURST_FRAMES
end

local function receive(_, frames)
	local count = math.min(BURST_FRAMES, math.floor(wire.arrived) + wire.strays)
	for i = 1, count do
		if wire.strays > 0 then
			frames[i], wire.strays = stray, wire.strays - 1
		else
			frames[i], wire.arrived = wire.frame, wire.arrived - 1
			generator.seen, generator.cold = generator.seen + 1, generator.cold - 1
			if generator.cold >= 0 or generator.seen % MISS_EVERY == 0 then
				frames[i], generator.missed = stray, generator.missed + 1
			end
		end
	end
	if count == 0 then
		sleep(0.005)
	end
	return count
end

local function configure_port(options)
	local port, total_mbps = {}, 0
	assert(options.port == 0 or options.rxDescs >= 4096, "the receive ring is too short")
	function port.getStats()
		return { imissed = generator.missed }
	end
	function port.getDriverName()
		return DRIVER
	end
	function port.setRate(_, mbps)
		if DRIVER == "net_i40e" then
			wire.limit_mbps = math.floor(mbps / 50 + 0.5) * 50
		end
	end
	local function set_queue_rate(_, mbps)
		if DRIVER == "net_i40e" then
			total_mbps = total_mbps + mbps
			port:setRate(total_mbps)
		else
			wire.limit_mbps = math.floor(mbps)
		end
	end
	function port.getTxQueue(_, index)
		assert(index < options.txQueues)
		return { index = index, send = send, setRate = set_queue_rate }
	end
	function port.getRxQueue(_, index)
		assert(index < options.rxQueues)
		return { index = index, tryRecv = receive }
	end
	return port
end

local function new_array(frame)
	return {
		frame = frame,
		alloc = function(array, size) array.frame_bytes = size end,
		offloadUdpChecksums = function() end,
		free = function() end,
	}
end

local function new_pool(prepare)
	local frame = new_frame()
	prepare(frame)
	return { bufArray = function() return new_array(frame) end }
end

-- A probe takes 10 us, and every tenth 30. Under overload it takes 500, and every other is lost.
local function new_timestamper(_, tx_queue, rx_queue)
	assert(tx_queue.index == 1 and rx_queue.index == 1, "probes need a queue of their own")
	local probes = 0
	return {
		measureLatency = function()
			probes = probes + 1
			if wire.overloaded then
				return probes % 2 == 0 and 500000 or nil, 1
			end
			return probes % 10 == 0 and 30000 or 10000, 1
		end,
	}
end

local function new_histogram()
	local histogram, values = {}, {}
	function histogram.update(_, value, surplus)
		assert(surplus == nil, "the probe's packet count was passed on")
		values[#values + 1] = value
	end
	function histogram.totals()
		return #values, 0, 0
	end
	function histogram.percentile(_, percent)
		table.sort(values)
		return values[math.ceil(#values * percent / 100) + 1]
	end
	function histogram.samples()
		table.sort(values)
		local at = 1
		return function()
			local first = at
			while values[at] and values[at] == values[first] do
				at = at + 1
			end
			return values[first] and { k = values[first], v = at - first }
		end
	end
	return histogram
end

package.loaded.moongen = {
	startTask = function(name, ...)
		generator.cold = COLD_FRAMES
		return start_task(_G[name], ...)
	end,
	running = function() return now < INTERRUPT_AT end,
	sleepMillis = function(milliseconds) sleep(milliseconds / 1000) end,
}
package.loaded.timer = {
	new = function(_, seconds)
		local ends = now + seconds
		return { running = function() return now < ends end }
	end,
}
package.loaded.device = { config = configure_port, waitForLinks = function() return LINKS_UP end }
package.loaded.memory = { createMemPool = new_pool, bufArray = new_array }
package.loaded.timestamping = { newTimestamper = new_timestamper }
package.loaded.histogram = { new = new_histogram }

-- As much of argparse as the scripts use.
local function parse(declare, words)
	local parser, declared, positional = { description = function() end }, {}, {}
	function parser.option(_, name)
		local entry = { conversion = tostring }
		function entry.default(_, text)
			entry.text = text
			return entry
		end
		function entry.convert(_, conversion)
			entry.conversion = conversion
			return entry
		end
		declared[name] = entry
		return entry
	end
	function parser.argument(_, name)
		positional[#positional + 1] = parser:option(name)
		return positional[#positional]
	end
	declare(parser)
	while #words > 0 do
		local entry = words[1]:match("^%-%-") and assert(declared[table.remove(words, 1)])
		entry = entry or table.remove(positional, 1)
		entry.text = table.remove(words, 1)
	end
	local args = {}
	for name, entry in pairs(declared) do
		args[name:gsub("^%-%-", "")] = entry.text and assert(entry.conversion(entry.text))
	end
	return args
end

dofile(arg[1])
start_task(_G.master, parse(_G.configure, { unpack(arg, 2) }))
run_tasks()
