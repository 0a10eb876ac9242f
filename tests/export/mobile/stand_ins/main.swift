// Reads a job, and prints its readings.
import Foundation

struct Job: Decodable { let rate_hz: Double, channels: [String], samples: [[Double?]], times_s: [Double]? }

let job = try JSONDecoder().decode(Job.self, from: Data(readLine()!.utf8))
let rows = job.samples.map { row in row.map { $0 ?? Double.nan } }
let monitor = try Monitor(
    rateHz: job.rate_hz, channels: job.channels,
    model: URL(fileURLWithPath: "edge_ppg.tflite"), manifest: URL(fileURLWithPath: "manifest.json"))
_ = try monitor.push(Array(rows.suffix(50)))
monitor.reset()
var readings: [Reading] = []
for start in stride(from: 0, to: rows.count, by: 37) {
    let chunk = start..<min(start + 37, rows.count)
    readings += try monitor.push(Array(rows[chunk]), timesS: job.times_s.map { Array($0[chunk]) })
}
FileHandle.standardOutput.write(try JSONEncoder().encode(readings) + [10])
