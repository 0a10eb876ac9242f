// Reads a job, and prints its readings.
import edgeppg.Monitor
import java.io.File
import org.json.JSONArray
import org.json.JSONObject

fun numbers(array: JSONArray) = DoubleArray(array.length()) { array.optDouble(it) }

fun main() {
    val job = JSONObject(readLine())
    val channels = job.getJSONArray("channels").let { names -> List(names.length()) { names.getString(it) } }
    val rows = job.getJSONArray("samples").let { all -> List(all.length()) { numbers(all.getJSONArray(it)) } }
    val timesS = job.optJSONArray("times_s")?.let(::numbers)
    val readings = JSONArray()
    Monitor(job.getDouble("rate_hz"), channels, File("edge_ppg.tflite").readBytes(), File("manifest.json").readText()).use { monitor ->
        monitor.push(rows.takeLast(50))
        monitor.reset()
        for (chunk in rows.indices.chunked(37)) {
            for (each in monitor.push(rows.slice(chunk), timesS?.sliceArray(chunk))) {
                readings.put(
                    JSONObject().put("timeS", each.timeS).put("values", JSONObject(each.values))
                        .put("beatsS", JSONArray(each.beatsS)).put("withheld", JSONObject(each.withheld))
                        .putOpt("forecast", each.forecast?.let { JSONArray(it.map { beat -> JSONObject(beat) }) })
                        .putOpt("biomarkers", each.biomarkers?.let { JSONObject(it) })
                )
            }
        }
    }
    println(readings)
}
