package edgeppg

import java.io.Closeable
import java.nio.ByteBuffer
import java.nio.ByteOrder
import java.nio.FloatBuffer
import org.json.JSONArray
import org.json.JSONObject
import org.tensorflow.lite.Interpreter

/** One second's results. A field that cannot be trusted is null or absent, and `withheld` says why. */
data class Reading(
    val timeS: Int,
    /** By Python's names, such as `rmssd_ms` and `quality`. */
    val values: Map<String, Double>,
    /** The newly confirmed beats, on the clock of `timeS`. */
    val beatsS: List<Double>,
    val forecast: List<Map<String, Double>>?,
    val biomarkers: Map<String, Double>?,
    val withheld: Map<String, String>
) {
    val heartRateBpm: Double? get() = values["heart_rate_bpm"]
}

/** Samples in, one reading a second out. Give it edge_ppg.tflite and manifest.json, and use it on one thread. */
class Monitor(
    private val rateHz: Double,
    private val channels: List<String>,
    model: ByteArray,
    manifestText: String,
    private val calibration: List<Double>? = null
) : Closeable {
    private class Step(val name: String, val flag: String?, val inputs: List<String>, val outputs: List<String>)

    private val manifest = JSONObject(manifestText)
    init {
        require(rateHz == manifest.getDouble("rate_hz") && channels == manifest.strings("channels")) {
            "this is for ${manifest.strings("channels")} at ${manifest.getDouble("rate_hz")} Hz: " +
                "export with --rate $rateHz --channels ${channels.joinToString(",")}"
        }
    }
    private val steps = manifest.getJSONArray("steps").items().map { it as JSONObject }.map {
        Step(it.getString("name"), it.opt("when") as? String, it.strings("inputs"), it.strings("outputs"))
    }
    private val tensors = manifest.table("tensors").mapValues { (_, shape) ->
        FloatArray((shape as JSONArray).items().fold(1) { size, length -> size * (length as Number).toInt() })
    }
    private val interpreter = Interpreter(ByteBuffer.allocateDirect(model.size).order(ByteOrder.nativeOrder()).put(model))
    private var timeS = 0
    private var count = 0L
    private var startS = 0.0
    private var last: Pair<DoubleArray, Double>? = null
    init { reset() }

    /**
     * Adds any number of rows, with NaN for a lost sample. Without `timesS`, they must be evenly spaced.
     * With it, they are placed by when they were taken, and a pause of over a minute starts afresh.
     */
    fun push(samples: List<DoubleArray>, timesS: DoubleArray? = null): List<Reading> {
        require(samples.all { it.size == channels.size }) { "samples must be rows of ${channels.size} numbers" }
        if (timesS == null) return samples.mapNotNull { add(it) }
        val rises = (listOfNotNull(last?.second) + timesS.toList()).zipWithNext().all { (a, b) -> a < b }
        require(timesS.size == samples.size && rises && timesS.all { it.isFinite() }) {
            "timesS must have a time in seconds for each row, each later than the last"
        }
        return samples.indices.flatMap { place(samples[it], timesS[it]) }
    }

    /** Forgets all samples, as for a new recording. */
    fun reset() {
        timeS = 0; count = 0; last = null
        tensors.values.forEach { it.fill(0f) }
        val terms = calibration ?: manifest.getJSONArray("calibration").items().map { (it as Number).toDouble() }
        tensors["calibration"]?.let { for (i in it.indices) it[i] = terms[i].toFloat() }
    }

    override fun close() = interpreter.close()

    /** Adds the evenly spaced rows up to this one, on a line from the one before. */
    private fun place(row: DoubleArray, stampS: Double): List<Reading> {
        if (stampS - (last?.second ?: stampS) > LONGEST_PAUSE_S) reset()
        if (last == null) startS = stampS - count / rateHz
        val (before, beforeS) = last ?: Pair(row, stampS)
        last = Pair(row.copyOf(), stampS)
        val span = (stampS - beforeS) * rateHz
        val readings = mutableListOf<Reading>()
        while (true) {
            val early = (stampS - startS) * rateHz - count
            if (early <= -1e-3) return readings
            val share = if (span > LONGEST_STEP) Double.NaN else early / span
            val isOwn = if (span > LONGEST_STEP) early < 0.5 else early < 1e-3
            add(if (isOwn) row else DoubleArray(row.size) { row[it] + (before[it] - row[it]) * share })?.let(readings::add)
        }
    }

    private fun samplesBefore(second: Int) = Math.ceil(second * rateHz - 1e-6).toLong()

    private fun add(row: DoubleArray): Reading? {
        val samples = tensors.getValue("samples")
        val filled = (++count - samplesBefore(timeS)).toInt()
        val isLast = count == samplesBefore(timeS + 1) // a short second repeats its last row
        for (i in (filled - 1) * row.size until if (isLast) samples.size else filled * row.size) {
            samples[i] = row[i % row.size].toFloat()
        }
        if (!isLast) return null
        tensors["timing"]?.let { it[0] = filled.toFloat(); it[1] = (samplesBefore(timeS) - timeS * rateHz).toFloat() }
        fun buffers(ends: List<String>) = ends.associateWith<String, Any> { FloatBuffer.wrap(tensors.getValue(it.removePrefix("next_"))) }
        for (step in steps) {
            if (step.flag != null && tensors.getValue(step.flag)[0] == 0f) continue
            interpreter.runSignature(buffers(step.inputs), buffers(step.outputs), step.name)
        }
        timeS++
        return reading()
    }

    private fun reading(): Reading {
        val withheld = manifest.table("lacking").mapValues { it.value as String }.toMutableMap()
        fun numbers(field: String, name: String = field): List<Double> {
            val tensor = tensors[name] ?: return listOf()
            if (tensor[0] != 0f) withheld[field] = manifest.getJSONArray("reasons").getString(tensor[0].toInt())
            return tensor.drop(1).map { it.toDouble() }
        }
        fun round(value: Double, decimals: Int) = Math.pow(10.0, decimals.toDouble()).let { Math.rint(value * it) / it }
        val values = manifest.table("decimals").mapValues { round(numbers(it.key)[0], (it.value as Number).toInt()) }
        val scores = manifest.table("biomarkers").mapValues { round(numbers("biomarkers", it.value as String)[0], 2) }
        val descriptors = manifest.strings("descriptors")
        val forecast = numbers("forecast").chunked(descriptors.size).map { descriptors.zip(it).toMap() }
        val beatsS = tensors.getValue("beats_s").filter { !it.isNaN() }.map { round(timeS + it.toDouble(), 4) }
        return Reading(
            timeS, values - withheld.keys, beatsS,
            forecast.takeIf { "forecast" !in withheld }, scores.takeIf { "biomarkers" !in withheld }, withheld
        )
    }
}

private const val LONGEST_STEP = 2.5 // in sample periods: between stamps further apart, samples were lost
private const val LONGEST_PAUSE_S = 60.0

private fun JSONArray?.items(): List<Any> = if (this == null) listOf() else List(length()) { get(it) }
private fun JSONObject.strings(key: String) = getJSONArray(key).items().map { it as String }
private fun JSONObject.table(key: String): Map<String, Any> =
    getJSONObject(key).let { table -> table.names().items().associate { it as String to table.get(it) } }
